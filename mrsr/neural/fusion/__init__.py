"""Several stacks of slices made into one volume, on the chosen device."""
