"""The Gaussian process over the features: choosing its basis, and predicting with it."""
