"""Scene graphs to video."""

import warnings

warnings.filterwarnings("ignore", "`torch.jit.script`")  # PyG calls it as it loads.
