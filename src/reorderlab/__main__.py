from reorderlab.cli import main

main()
