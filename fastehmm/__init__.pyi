from .api.adding import add as add
from .api.ancestors import ancestor as ancestor, substitutions as substitutions
from .api.composites import compose as compose
from .api.families import (
    align as align,
    fit as fit,
    reconstruct as reconstruct,
    root as root,
    score as score,
    simulate as simulate,
)
from .api.many import Outcome as Outcome, align_many as align_many
from .api.pairs import (
    pair_counts as pair_counts,
    pair_distances as pair_distances,
    pair_log_likelihoods as pair_log_likelihoods,
    pair_posteriors as pair_posteriors,
)
from .ehmm import EHMM as EHMM, Factors as Factors, Transducer as Transducer, Tree as Tree
from .errors import (
    EHMMError as EHMMError,
    InputError as InputError,
    ModelError as ModelError,
    StateError as StateError,
    TooLargeError as TooLargeError,
    TransducerError as TransducerError,
    TreeError as TreeError,
)
from .history.ancestor import Ancestor as Ancestor, UncertainSite as UncertainSite
from .history.results import (
    Estimate as Estimate,
    Event as Event,
    Fit as Fit,
    Reconstruction as Reconstruction,
    Score as Score,
    Simulation as Simulation,
)
from .history.sites import Sites as Sites
from .history.substitutions import Substitution as Substitution
from .inference.alignment import Alignment as Alignment
from .inference.gradient import Counts as Counts, Gradient as Gradient
from .inference.history import History as History
from .inference.model import Model as Model
from .inference.observations import INPUT as INPUT
from .inference.pairs import PairCounts as PairCounts
from .inference.posteriors import PairPosteriors as PairPosteriors, Posteriors as Posteriors
from .io.alignment_writing import write_alignment as write_alignment
from .io.export import export as export
from .io.family import read_family as read_family
from .io.model_file import read_model as read_model, write_model as write_model
from .io.npz import load as load
from .io.results import save as save
from .io.saved import read_result as read_result
from .io.tree_writing import newick as newick
from .io.trees import parse_tree as parse_tree, read_tree as read_tree
from .models.alphabets import DNA as DNA, PROTEIN as PROTEIN, Alphabet as Alphabet
from .models.catalogue import indel_model as indel_model
from .models.codon_matrices import gy94 as gy94, mg94 as mg94
from .models.codons import codons as codons
from .models.emissions import Emissions as Emissions
from .models.flanks import Flanked as Flanked
from .models.geometric import H20 as H20, Affine as Affine
from .models.indels import IndelModel as IndelModel
from .models.matrices import (
    gtr as gtr,
    hky as hky,
    jc69 as jc69,
    jtt as jtt,
    lg as lg,
    wag as wag,
)
from .models.mixture import IndelMixture as IndelMixture
from .models.parameters import Parameters as Parameters
from .models.site_mixture import SiteMixture as SiteMixture
from .models.substitution import SubstitutionModel as SubstitutionModel
from .models.tkf import TKF91 as TKF91, TKF92 as TKF92
from .phylocomposer.reader import read_phylocomposer as read_phylocomposer

__version__: str
