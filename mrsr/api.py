"""mrsr from Python: a nibabel image in, a nibabel image out.

Each class takes the options of the command of its name, loads its model once, and is called with any
number of images. The commands are these classes with files around them.
Bad input raises `InputError`.
"""

from mrsr.commands.denoise import Denoise
from mrsr.commands.downsample import Downsample
from mrsr.commands.fuse import Fuse
from mrsr.commands.infer import Infer
from mrsr.commands.register import Register
from mrsr.commands.uncertainty import Uncertainty
from mrsr.utils.errors import InputError
from mrsr.utils.runtime import Runtime

__all__ = ["Denoise", "Downsample", "Fuse", "Infer", "InputError", "Register", "Runtime", "Uncertainty"]
