"""What differs between two sources, or between two settings of one."""
