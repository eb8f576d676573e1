"""The DDS link to a Unitree Go2, its watchdog, and taking over from its built-in controller."""
