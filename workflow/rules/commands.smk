# The targets that measure nothing. The committed evidence is no rule's input or output: Snakemake
# would measure to refresh it, and delete it when a job fails.
COMMANDS = {
    "plan": ("plan", "List what each graph has, and the download, memory and time it needs."),
    "status": ("status", "List each graph's state."),
    "usage": ("usage", "Compare the planned memory and time with the measured."),
    "figures": ("figures", "Rebuild figures/ and the tables from the committed evidence."),
    "verify": ("verify", "Recompute every value in the evidence from its raw trials."),
    "audit": ("audit", "Recompute the study's claims from its published rows. Needs no graph."),
    "publish": ("publish", "Copy a campaign's results into evidence/ and figures/."),
    "publish_advice": ("publish advice", "Publish the campaign `advice`."),
}

for target, (arguments, description) in COMMANDS.items():

    rule:
        name:
            target
        log:
            f"{RESULTS}/logs/{target}.log",
        localrule: True
        conda:
            ENVIRONMENT
        resources:
            machine=MACHINE if target == "plan" else 1,
        params:
            command=build_command,
            arguments=arguments,
        shell:
            "{params.command} {params.arguments} 2>&1 | tee {log:q}"

    describe_last_rule(description)
