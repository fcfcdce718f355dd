# Kafka, Redis and two workers on one machine, reachable from that machine only.
#
#   export MASTERYSTREAM_HTTP_TOKEN=$(openssl rand -hex 16)
#   docker compose up --build --wait
#
# Kafka is then at localhost:9092, Redis at localhost:6379, and the workers at localhost:6066 and 6067.
services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: ["CMD", "/opt/kafka/bin/kafka-cluster.sh", "cluster-id", "--bootstrap-server", "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  # It can always be rebuilt from Kafka; its snapshots only shorten that after a restart.
  redis:
    image: redis:7.4
    restart: unless-stopped
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s

  # Two services, since replicas of one cannot each be given a port. The health check is in the image.
  worker: &worker
    build:
      context: .
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:6066:6066"]
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
    environment:
      MASTERYSTREAM_KAFKA: kafka:19092
      MASTERYSTREAM_REDIS: redis://redis:6379
      MASTERYSTREAM_HTTP_TOKEN: ${MASTERYSTREAM_HTTP_TOKEN:?set it to a secret of your choice}
      # The model learns by itself. For a catalog, mount its folder and name it:
      # MASTERYSTREAM_CATALOG: /course/items.csv
    # volumes: ["./course:/course:ro"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:6067:6066"]

volumes:
  kafka:
  redis:
