"""Other people's detectors, and what their scores show."""
