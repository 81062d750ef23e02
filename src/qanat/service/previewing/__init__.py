"""Previews: in this process for `qanat preview`, and through the queue for the console."""
