"""From papers to labelled papers: pooling, annotation, agreement and ground truth."""
