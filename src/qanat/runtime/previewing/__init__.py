"""What a job would write, found out without writing: for `qanat preview`, and in an attempt for the console."""
