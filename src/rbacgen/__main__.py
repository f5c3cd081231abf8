from rbacgen.cli.main import main

main()
