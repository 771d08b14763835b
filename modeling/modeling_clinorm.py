"""The entry point of a Hub repo's code.

transformers copies only the files that this one imports by name, so it names every sibling.
"""
# ruff: noqa: F401

from .assertion import to_entities
from .backbone import Backbone
from .batching import length_batches
from .calibration import Evidence
from .concept_head import ConceptHead
from .concept_search import Ranking
from .configuration_clinorm import (
    BiEncoderConfig,
    CompositeConfig,
    EnsembleConfig,
    SapXLMRConfig,
    TaggerConfig,
    WNTSoftmaxConfig,
)
from .crf import CRF
from .decoding import best_spans
from .errors import InputError
from .hashing import stable_hash
from .modeling_composite import ClinormModel
from .modeling_ensemble import ClinormEnsemble
from .modeling_linker import BiEncoderForEntityLinking, WNTSoftmaxForEntityLinking
from .modeling_sapxlmr import SapXLMRModel
from .modeling_tagger import ClinormTagger
from .pipelines import ClinicalEntitiesPipeline, ConceptLinkingPipeline, TermEncodingPipeline
from .precision import set_precision
from .pretrained import ClinormPreTrainedModel
from .records import Entity
from .segmentation import segment
from .streams import chunks
from .tag_schemes import TagScheme
from .term_space import TermSpace
from .weights_8bit import pack
from .words import WordEncoder
from .words_bilstm import BiLSTMWords
from .words_features import FeatureWords
from .words_transformer import TransformerWords

MODEL_CLASSES: dict[str, type[ClinormPreTrainedModel]] = {
    CompositeConfig.model_type: ClinormModel,
    TaggerConfig.model_type: ClinormTagger,
    EnsembleConfig.model_type: ClinormEnsemble,
    SapXLMRConfig.model_type: SapXLMRModel,
    WNTSoftmaxConfig.model_type: WNTSoftmaxForEntityLinking,
    BiEncoderConfig.model_type: BiEncoderForEntityLinking,
}
