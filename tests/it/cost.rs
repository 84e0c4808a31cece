//! What keeps the cost of a command low, checked without a clock.
