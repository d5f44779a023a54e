from .bridge import Bridge as Bridge
from .errors import InputError as InputError
from .export import opensees_script as opensees_script
from .parts import Damage as Damage
from .scenarios import simulate_scenarios as simulate_scenarios
from .structures import UserModel as UserModel
from .structures import UserZone as UserZone
