"""The exports of other chatbot platforms."""
