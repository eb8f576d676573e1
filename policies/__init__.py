"""The shipped policies and the code that trains them."""
