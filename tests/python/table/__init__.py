"""Every public function beside NumPy, SciPy or PyTorch. See row.py for how to write a row."""
