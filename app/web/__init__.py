"""The local page of `labtrio serve`: screens over the public functions, with no logic of their own."""
