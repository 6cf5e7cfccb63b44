"""What has been released, and must go on working."""
