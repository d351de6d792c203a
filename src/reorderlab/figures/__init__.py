"""Figures and the HTML report, plotted from the evidence alone."""
