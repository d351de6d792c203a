rule evidence:
    """Derive every ratio, interval and verdict from a campaign's records."""
    input:
        records=project.list_record_inputs,
    output:
        evidence=report(f"{OUTPUTS}/evidence.json", category="Evidence"),
    log:
        f"{OUTPUTS}/logs/evidence.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=build_command,
        code=lambda wildcards: hash_modules("evidence.build", "models.evidence"),
    shell:
        "{params.command} evidence {wildcards.campaign} 2>&1 | tee {log:q}"


rule tables:
    """Write a campaign's tables."""
    input:
        evidence=partial(project.get_evidence_input, "tables"),
    output:
        tables=report(directory(f"{OUTPUTS}/tables"), patterns=["{name}.csv"], category="Tables"),
    log:
        f"{OUTPUTS}/logs/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=build_command,
        code=lambda wildcards: hash_modules("evidence.tables"),
    shell:
        "{params.command} tables {wildcards.campaign} 2>&1 | tee {log:q}"


rule plots:
    """Plot a campaign's figures and write its report."""
    input:
        evidence=partial(project.get_evidence_input, "figures"),
    output:
        figures=report(
            directory(f"{OUTPUTS}/figures"),
            patterns=["{name}.png", "{name}.html"],
            category="Figures",
        ),
    log:
        f"{OUTPUTS}/logs/plots.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=build_command,
        code=lambda wildcards: hash_modules("figures.plots", "figures.report"),
    shell:
        "{params.command} plots {wildcards.campaign} 2>&1 | tee {log:q}"
