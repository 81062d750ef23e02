"""What `import qanat` offers. It prints nothing, and leaves signals and the root logger alone."""

import logging

# Or Python would print our warnings in a program that has not set logging up.
logging.getLogger("qanat").addHandler(logging.NullHandler())
