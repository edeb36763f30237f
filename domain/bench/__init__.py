"""From runs to wells and volumes, and from an instrument's readings back to results."""
