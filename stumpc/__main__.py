from stumpc.cli.main import main

main()
