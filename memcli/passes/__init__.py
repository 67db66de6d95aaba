"""The framework for passes, which derive memories from turns. `base` declares the types; `runner` executes passes."""
