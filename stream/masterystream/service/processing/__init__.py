"""From fetched records to messages: the consumer loop, the Faust agent, decoding, and bad records."""
