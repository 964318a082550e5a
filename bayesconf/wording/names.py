"""Parameters and observers as a paper names them."""

from bayesconf.data.slopes import slope_parts, slopes_among

PARAMETERS = {
    "m_ratio": "M-ratio",
    "confidence": "mean confidence",
    "d_prime": "d′",
    "sigma": "sensory noise σ",
    "lapse": "lapse rate",
    "meta_sigma": "metacognitive noise",
    "noise": "added metacognitive noise",
    "w": "weight on the other signal",
    "visibility": "weight on visibility",
    "duration": "post-decision duration",
    "sd_ratio": "ratio of SDs",
    "exponent": "transducer's exponent",
    "strength_bias": "strength bias",
    "drift": "drift rate",
    "boundary": "boundary separation",
    "start": "starting point",
    "drift_sd": "SD of the drift",
    "non_decision": "non-decision time",
    "non_decision_range": "range of non-decision time",
    "fast_guess": "rate of fast guesses",
    "post_decision": "post-decision time",
    "visibility_noise": "noise of visibility",
    "visibility_sd": "SD of visibility",
    "time_exponent": "exponent of time",
    "drift_bias": "drift bias",
    "collapse": "rate of boundary collapse",
    "rating_delay": "delay of the lowest rating",
    "middle_delay": "delay of the middle ratings",
    "choice_delay": "delay of choice 2",
}
REFERENCES = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., et al. (2023). PyMC: A modern, and comprehensive "
    "probabilistic programming framework in Python. PeerJ Computer Science, 9, e1516.",
    "Aitchison et al., 2015": "Aitchison, L., Bang, D., Bahrami, B., & Latham, P. E. (2015). "
    "Doubly Bayesian analysis of confidence in perceptual decision-making. PLoS Computational "
    "Biology, 11(10), e1004519.",
    "Hellmann et al., 2023": "Hellmann, S., Zehetleitner, M., & Rausch, M. (2023). Simultaneous "
    "modeling of choice, confidence, and response time in visual perception. Psychological Review, "
    "130(6), 1521-1543.",
    "Hellmann et al., 2024": "Hellmann, S., Zehetleitner, M., & Rausch, M. (2024). Confidence is "
    "influenced by evidence accumulation time in dynamical decision models. Computational Brain & "
    "Behavior, 7, 287-313.",
    "Hoffman & Gelman, 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: "
    "Adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15, 1593-1623.",
    "Kiani & Shadlen, 2009": "Kiani, R., & Shadlen, M. N. (2009). Representation of confidence "
    "associated with a decision by neurons in the parietal cortex. Science, 324(5928), 759-764.",
    "Maniscalco & Lau, 2012": "Maniscalco, B., & Lau, H. (2012). A signal detection theoretic "
    "approach for estimating metacognitive sensitivity from confidence ratings. Consciousness and "
    "Cognition, 21(1), 422-430.",
    "Maniscalco & Lau, 2014": "Maniscalco, B., & Lau, H. (2014). Signal detection theory analysis "
    "of type 1 and type 2 data: Meta-d′, response-specific meta-d′, and the unequal variance SDT "
    "model. In The Cognitive Neuroscience of Metacognition (pp. 25-66). Springer.",
    "Maniscalco & Lau, 2016": "Maniscalco, B., & Lau, H. (2016). The signal processing "
    "architecture underlying subjective reports of sensory awareness. Neuroscience of "
    "Consciousness, 2016(1), niw002.",
    "Minka, 2001": "Minka, T. P. (2001). Expectation propagation for approximate Bayesian "
    "inference. Proceedings of the 17th Conference on Uncertainty in Artificial Intelligence, "
    "362-369.",
    "Pleskac & Busemeyer, 2010": "Pleskac, T. J., & Busemeyer, J. R. (2010). Two-stage dynamic "
    "signal detection: A theory of choice, decision time, and confidence. Psychological Review, "
    "117(3), 864-901.",
    "Rausch & Zehetleitner, 2017": "Rausch, M., & Zehetleitner, M. (2017). Should metacognition be "
    "measured by logistic regression? Consciousness and Cognition, 49, 291-312.",
    "Rausch et al., 2018": "Rausch, M., Hellmann, S., & Zehetleitner, M. (2018). Confidence in "
    "masked orientation judgments is informed by both evidence and visibility. Attention, "
    "Perception, & Psychophysics, 80(1), 134-154.",
    "Shekhar & Rahnev, 2021": "Shekhar, M., & Rahnev, D. (2021). The nature of metacognitive "
    "inefficiency in perceptual decision making. Psychological Review, 128(1), 45-70.",
    "Wagenmakers et al., 2010": "Wagenmakers, E.-J., Lodewyckx, T., Kuriyal, H., & Grasman, R. "
    "(2010). Bayesian hypothesis testing for psychologists: A tutorial on the Savage-Dickey "
    "method. Cognitive Psychology, 60(3), 158-189.",
}


def in_words(parameter: str) -> str:
    """Return a parameter's name for a sentence. A user's own stays as it is."""
    if slopes_among([parameter]):
        moved, term = slope_parts(parameter)
        return f"slope of {moved if moved == 'confidence' else in_words(moved)} on {term}"
    if parameter[:-2] in PARAMETERS and parameter.endswith(("_1", "_2")):
        return f"{PARAMETERS[parameter[:-2]]} for choice {parameter[-1]}"
    return PARAMETERS.get(parameter, parameter)


def as_title(words: str) -> str:
    """Begin some words with a capital, unless they begin with d′, whose case is its name."""
    return words if words.startswith("d′") else words[:1].upper() + words[1:]
