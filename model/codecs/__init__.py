"""Each codec's parameters and integer model, and how a model is stored."""
