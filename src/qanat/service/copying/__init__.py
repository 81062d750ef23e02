"""`qanat copy`: an ordinary job, made from two URLs or paths."""
