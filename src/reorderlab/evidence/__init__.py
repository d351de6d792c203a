"""From records to evidence: ratios, intervals, verdicts and tables. Nothing here measures."""
