pytest_plugins = ["tests.processes", "tests.browser", "tests.skips"]
