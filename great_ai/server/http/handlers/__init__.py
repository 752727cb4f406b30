"""What each route does. `routes.py` says where each is, and who may use it."""
