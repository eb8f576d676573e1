"""The physics engines, and the motors that drive a robot in them."""
