"""The tuned numbers of the log-linear taggers. None of them depends on the language."""

# Frequent attributes get a weight for every tag, seen with it or not. Their dense rows may hold
# this many weights in all, or one for each training token if that is more.
DENSE_WEIGHTS = 1 << 18

# The pairs of steps and gradient changes that L-BFGS keeps, as in CRFsuite's default.
LBFGS_MEMORY = 6
# With more weights than this, those pairs outgrow the processor's caches, and so are rounded to 16
# bits. That takes no more iterations, but makes their path more sensitive to other rounding.
HALF_PRECISION_ABOVE = 1 << 19
# The line search halves a step this often before it gives up.
MAX_HALVINGS = 20
# Armijo's condition: a step must achieve this share of the decrease that the gradient predicts.
SUFFICIENT_DECREASE = 1e-4
# L-BFGS is preconditioned with the estimated diagonal of the Hessian, raised to minus this power.
# Chosen on development data.
PRECONDITIONER_POWER = 0.75
# Training stops when the loss has changed by less than `tol` over this many iterations.
CONVERGENCE_PERIOD = 5

# With more tags than this, forward-backward in training keeps a beam: the tags that have at least
# this share of the forward probability. Chosen on development data.
MAX_EXACT_TAGS = 63
BEAM_THRESHOLD = 0.003

# The number of shards, and so of useful threads, doubles at each of these numbers of tokens. Each
# shard scores its frequent words anew and has a gradient of its own, so more would cost time.
SHARDS_DOUBLE_AT = (1 << 12, 1 << 18, 1 << 19, 1 << 20, 1 << 22)
# The time to reach an attribute's weights, where adding one sparse weight or 8 dense ones takes 1.
TERM_COST = 3
# The time to add a cached row of scores, where a dense row of weights takes 1.
CACHED_ROW_COST = 2

# AdaGrad's minibatches have about this many tokens, unless that gives fewer than MIN_MINIBATCHES.
MINIBATCH_TOKENS = 400
MIN_MINIBATCHES = 16
# After L-BFGS, AdaGrad's sums of squared gradients start at the estimated curvature over this.
CURVATURE_DIVISOR = 10

# The margins of softmax-margin training on spans: against any wrong tag, and against O within a
# span. Chosen on the training and development data of four sets of entities.
SPAN_MARGINS = (3.0, 8.0)
# Margins inflate the scores, so the weights are then divided by a temperature: 1 plus this times
# the root of the two margins' sum. Chosen on the same data, for the least calibration error.
TEMPERATURE_SLOPE = 0.3

# Any weights fit data with a single tag. Its attributes get this one, so that they still predict
# that tag after `partial_fit` has added others.
SINGLE_TAG_WEIGHT = 0.4
# When a warm start adds a tag, each earlier attribute starts with this weight for it. Otherwise
# the new tag would spread to old words through the attributes that they share with its own.
NEW_TAG_WEIGHT = -0.25

# A CMM raises its classifier's probabilities to at least this. A decision tree's zeros would
# leave no path through pinned or constrained tags.
MIN_PROBABILITY = 1e-12
