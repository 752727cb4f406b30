"""The dashboard: Dash pages over one deployment. Importing this package does not import Dash."""
