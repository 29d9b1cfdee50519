"""From features to speaker turns."""
