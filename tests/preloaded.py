"""What the fork server imports once. It runs no tensor code, which would make forking unsafe."""

import diffusers.models.autoencoders.autoencoder_kl
import diffusers.models.unets.unet_motion_model  # noqa: F401
import espnet2.tts.tacotron2  # noqa: F401
import fairseq_cli.train  # noqa: F401
import matplotlib.figure  # noqa: F401
import sklearn.cluster  # noqa: F401
import torch._dynamo  # noqa: F401
import torch_geometric.nn  # noqa: F401
import transformers.modeling_utils  # noqa: F401
