"""The fitting process. It takes a picture and the two models, and writes its result pickled."""

import pickle
import sys
from pathlib import Path

from avatar.errors import AvatarError
from avatar.rigs.portrait.fitting.networks import Networks
from avatar.rigs.portrait.fitting.picture import fit_picture

picture, *models = map(Path, sys.argv[1:])
try:
    pickle.dump(fit_picture(picture, Networks(*models)), sys.stdout.buffer)
except AvatarError as error:
    pickle.dump(error, sys.stdout.buffer)
