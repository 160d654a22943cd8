from pcgc.cli.main import main

main()
