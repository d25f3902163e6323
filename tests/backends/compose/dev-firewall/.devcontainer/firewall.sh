#!/bin/sh
iptables -A OUTPUT -p tcp --dport 22 -j ACCEPT && iptables -P OUTPUT DROP
