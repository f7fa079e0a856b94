"""What is played in generated shops to record the cases. Every `must` and `must_not` here is model-labelled."""
