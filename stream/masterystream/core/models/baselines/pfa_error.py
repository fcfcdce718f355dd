"""`pfa`, plus the student's decayed mean of score minus uncorrected chance."""

from masterystream.core.models.baselines import afm_error, pfa

chance = pfa.chance
corrected = afm_error.corrected
