"""Reading logs. Each home that ran a task of a run, or decided for it, holds a part of its log."""
