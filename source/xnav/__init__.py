"""One navigation policy for any ground robot."""
