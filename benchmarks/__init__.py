"""Speed and memory, measured beside the best Python way of doing the same job. Run `make benchmark`."""
