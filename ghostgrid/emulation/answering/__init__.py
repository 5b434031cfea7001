"""Answering a requested observable from the bins that an emulator was trained on, or from between them."""
