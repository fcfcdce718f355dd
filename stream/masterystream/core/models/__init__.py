"""The models: what each predicts, how it learns from an answer, and the parameters it runs on."""
