"""Schedules trials, stores each as it finishes, and asks the gate what is still needed."""
