"""Running the user's own clang, rustc and opt."""
