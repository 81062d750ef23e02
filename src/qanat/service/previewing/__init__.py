"""`qanat preview`: what a job would write, found out without writing."""
