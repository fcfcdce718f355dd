"""The app's one configuration, the topic that it lives in, and the learner that refits its model."""
